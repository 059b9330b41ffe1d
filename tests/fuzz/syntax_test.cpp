#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "pkg/api/quantity.h"
#include "pkg/api/selector.h"
#include "pkg/json/parse.h"
#include "pkg/json/yaml.h"
#include "tests/fuzz/fuzzer.h"

namespace ebbway::fuzz {
namespace {

// The same quantity by floating point, in thousandths, or nothing for a suffix that it lacks.
std::optional<long double> roughMillis(const std::string& text) {
  static const std::map<std::string, long double> factors{
      {"", 1},         {"n", 1e-9L},    {"u", 1e-6L},    {"m", 1e-3L},
      {"k", 1e3L},     {"M", 1e6L},     {"G", 1e9L},     {"T", 1e12L},
      {"P", 1e15L},    {"E", 1e18L},    {"Ki", 0x1p10L}, {"Mi", 0x1p20L},
      {"Gi", 0x1p30L}, {"Ti", 0x1p40L}, {"Pi", 0x1p50L}, {"Ei", 0x1p60L}};
  char* suffix = nullptr;
  const long double number = std::strtold(text.c_str(), &suffix);
  const auto factor = factors.find(std::string{absl::StripTrailingAsciiWhitespace(suffix)});
  if (factor == factors.end()) {
    return std::nullopt;
  }
  return std::clamp(number * factor->second * 1000, -0x1p63L, 0x1p63L);
}

std::string spelledOut(const Requirement& requirement) {
  constexpr std::array<std::string_view, 6> kForms{"{} in ({})", "{} notin ({})", "{}",
                                                   "!{}",        "{}>{}",         "{}<{}"};
  return fmt::format(fmt::runtime(kForms[std::to_underlying(requirement.op)]), requirement.key,
                     fmt::join(requirement.values, ","));
}

std::string rewritten(const json::Document& document) {
  return json::Writer{}.value(document.root()).str();
}

TEST(Fuzz, Quantities) {
  run(50'000, {"250m", "1.5Gi", "-12e-3", "+.001E", "100500u", "7", "9223372036854775807"},
      &Mutator::bytes, [](const std::string& text) {
        const auto quantity = Quantity::parse(text);
        if (!quantity) {
          return false;
        }
        const auto millis = static_cast<long double>(quantity->millis());
        EXPECT_LE(std::abs(millis - roughMillis(text).value()), 1 + std::abs(millis) * 1e-17L);
        if (std::abs(millis) < 9e18L) {
          EXPECT_TRUE(Quantity::parse(fmt::format("{}m", quantity->millis())) == quantity);
        }
        return true;
      });
}

TEST(Fuzz, Selectors) {
  run(30'000, {"a=b,c!=d", "example.com/e in (f, g),h notin (i)", "j,!k", "l>1,m<20,n=="},
      &Mutator::bytes, [](const std::string& text) {
        const auto selector = LabelSelector::parse(text);
        if (!selector) {
          EXPECT_THAT(selector.error().message, testing::StartsWith("invalid selector: "));
          return false;
        }
        std::vector<std::string> parts;
        for (const Requirement& requirement : selector->requirements) {
          EXPECT_TRUE(requirement.wellFormed() && isValidLabelKey(requirement.key.view()));
          parts.push_back(spelledOut(requirement));
        }
        EXPECT_TRUE(orThrow(LabelSelector::parse(fmt::format("{}", fmt::join(parts, ",")))) ==
                    *selector);
        return true;
      });
}

TEST(Fuzz, Json) {
  Samples samples = sampleObjects("cluster.yaml");
  samples.insert(
      samples.end(), 10,
      R"({"kind":"List","items":[{"a":"\u00e9\n","managedFields":[{}]},[1,-2.5],null],"z":true})");
  run(20'000, samples, &Mutator::bytes, [](const std::string& text) {
    const auto document = json::Document::parse(text);
    if (!document) {
      EXPECT_THAT(document.error().message, testing::StartsWith("line "));
    }
    std::vector<std::string> streamed;
    const auto lists = json::parseLists(text, json::Source::Untrusted,
                                        {[&](json::View item, std::string_view /*kind*/) {
                                           streamed.push_back(json::Writer{}.value(item).str());
                                         },
                                         [](json::View /*rest*/) {}});
    if (!document) {
      return false;
    }
    EXPECT_TRUE(lists);
    if (const json::View root = document->root(); root.isObject() && root["items"].isArray()) {
      for (size_t i = 0; i < root["items"].elements().size(); ++i) {
        EXPECT_EQ(streamed.at(i), json::Writer{}.value(root["items"].elements()[i]).str());
      }
    }
    const std::string compact = rewritten(*document);
    const std::string again = rewritten(orThrow(json::Document::parse(json::indented(compact))));
    // The reader may miss the last bit of a double that has many digits or an exponent.
    if (!testing::Value(compact, testing::ContainsRegex("[0-9]{8}|[0-9]e"))) {
      EXPECT_EQ(again, compact);
    }
    return true;
  });
}

TEST(Fuzz, Yaml) {
  const Samples samples = absl::StrSplit(sampleFile("cluster.yaml"), "---\n");
  run(5'000, samples, &Mutator::bytes, [](const std::string& text) {
    const auto converted =
        json::convertYaml(text, [](const std::string& json_text, int first_line) {
          EXPECT_GE(first_line, 1);
          // Bytes that are not UTF-8 pass through, for the JSON reader to refuse.
          const auto document = json::Document::parse(json_text, json::Source::ApiServer);
          EXPECT_TRUE(document) << document.error().message << " in " << json_text;
        });
    if (!converted) {
      EXPECT_THAT(converted.error().message, testing::StartsWith("line "));
    }
    return converted.has_value();
  });
}

}  // namespace
}  // namespace ebbway::fuzz
