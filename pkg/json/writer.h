#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>

#include "pkg/base/symbol.h"
#include "pkg/json/view.h"

namespace ebbway::json {

// Writes compact JSON.
//   Writer out;
//   out.object([&] { out.field("name", "n1").key("pods").array([&] { out.value(3); }); });
class Writer {
 public:
  Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  Writer& key(std::string_view name);
  Writer& null();
  Writer& value(std::string_view text);
  Writer& value(const char* text) { return value(std::string_view{text}); }
  Writer& value(const std::string& text) { return value(std::string_view{text}); }
  Writer& value(const Symbol& text) { return value(text.view()); }
  Writer& value(bool flag);
  // Not-a-number and infinities become null.
  Writer& value(double number);
  Writer& value(View copied);
  Writer& value(std::integral auto number) { return integer(static_cast<int64_t>(number)); }
  // Text that already is one JSON value.
  Writer& rawValue(std::string_view json);

  template <typename T>
  Writer& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  Writer& object(const std::invocable auto& write_fields) {
    beginObject();
    write_fields();
    return endObject();
  }

  Writer& array(const std::invocable auto& write_elements) {
    beginArray();
    write_elements();
    return endArray();
  }

  Writer& values(const std::ranges::range auto& elements) {
    return array([&] {
      for (const auto& element : elements) {
        value(element);
      }
    });
  }

  // An array with one object for each element.
  Writer& objects(const std::ranges::range auto& elements, const auto& write_fields) {
    return array([&] {
      for (const auto& element : elements) {
        object([&] { write_fields(element); });
      }
    });
  }

  Writer& beginObject();
  Writer& endObject();
  Writer& beginArray();
  Writer& endArray();

  std::string_view text() const;
  std::string str() const { return std::string{text()}; }

 private:
  Writer& integer(int64_t number);

  struct State;
  std::unique_ptr<State> state_;
};

// The same JSON, indented for people and ending in a newline.
std::string indented(const std::string& json);

// `text` as a JSON string, quotes included.
std::string quoted(std::string_view text);

}  // namespace ebbway::json
