#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pkg/json/view.h"
#include "pkg/manifests/manifests.h"

// The output of `ebbway snapshot`: a v1 List whose metadata says what was saved, and when.
namespace ebbway {

struct SavedListHeader {
  Time saved_at;
  KindSet kinds;
};

// Empty for any other list. Throws InputError for a format that is newer than this program.
std::optional<SavedListHeader> readSavedListHeader(json::View list);

// The text before and after the items, which are separated by commas.
std::string savedListOpening(const SavedListHeader& header);
inline constexpr std::string_view kSavedListClosing = "\n]}\n";

// One item, without environment values, commands, or annotations other than those that ebbway reads
// and `kept_annotations`.
std::string savedItem(Kind kind, std::string_view api_version, json::View object,
                      const std::vector<Symbol>& kept_annotations);

}  // namespace ebbway
