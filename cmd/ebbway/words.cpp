#include "cmd/ebbway/words.h"

#include <absl/strings/str_split.h>

#include <algorithm>

namespace ebbway::cli {
namespace {

// Of the command or, as it may be named later, of any below it.
const Option* findOption(const Command& command, std::string_view name) {
  for (const Option& option : command.options) {
    if (std::ranges::contains(namesOf(option), name)) {
      return &option;
    }
  }
  for (const Command& subcommand : command.subcommands) {
    if (const Option* option = findOption(subcommand, name)) {
      return option;
    }
  }
  return nullptr;
}

void addOption(Words& read, const std::string& word) {
  const bool short_with_value = word.size() > 2 && word[2] == '=';
  const std::string name = short_with_value ? word.substr(0, 2) : word;
  const Option* option = findOption(*read.command, name);
  const bool takes_value = option != nullptr && !std::holds_alternative<bool*>(option->target) &&
                           !std::holds_alternative<std::optional<bool>*>(option->target);
  if (!short_with_value || option == nullptr) {
    read.rest.push_back(word);
    read.awaiting_value = takes_value ? option : nullptr;
  } else if (takes_value) {
    read.rest.insert(read.rest.end(), {name, word.substr(3)});
  } else {
    read.rest.push_back(std::string{namesOf(*option).back()} + word.substr(2));
  }
}

}  // namespace

std::vector<std::string_view> namesOf(const Option& option) {
  return absl::StrSplit(option.names, ',');
}

Words readWords(const Command& program, std::span<const std::string> words) {
  Words read{&program};
  bool wants_help = false;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::vector<Command>& below = read.command->subcommands;
    if (std::exchange(read.awaiting_value, nullptr) != nullptr) {
      read.rest.push_back(*word);
      continue;
    }
    if (word->starts_with('-') && *word != "--") {
      addOption(read, *word);
    } else if (*word == "help" && !below.empty()) {
      wants_help = true;
    } else if (const auto named = std::ranges::find(below, *word, &Command::name);
               named != below.end()) {
      read.command = &*named;
      read.path.push_back(*word);
    } else if (*word == "--" || !below.empty()) {
      read.rest.insert(read.rest.begin() + (below.empty() ? std::ssize(read.rest) : 0), word,
                       words.end());
      return read;
    } else {
      read.rest.push_back(*word);
    }
  }
  if (wants_help) {
    read.rest = {"--help"};
  }
  return read;
}

}  // namespace ebbway::cli
