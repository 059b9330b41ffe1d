#include "cmd/ebbway/arguments.h"

#include <CLI/CLI.hpp>

#include "cmd/ebbway/words.h"
#include "pkg/base/text.h"
#include "pkg/cli/output.h"

namespace ebbway::cli {
namespace {

void declareOption(CLI::App& app, const Option& option) {
  CLI::Option* declared = std::visit(
      [&]<typename T>(T* target) {
        if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::optional<bool>>) {
          return app.add_flag(option.names, *target, option.help);
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          // In `-f a.json n1`, n1 is not a second file.
          return app.add_option(option.names, *target, option.help)
              ->allow_extra_args(!option.names.starts_with('-'));
        } else {
          return app.add_option(option.names, *target, option.help)
              ->capture_default_str()
              ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
        }
      },
      option.target);
  declared->type_name(option.placeholder)->required(option.required);
  if (!option.choices.empty()) {
    declared->check(CLI::IsMember(option.choices));
  }
}

void declareCommand(CLI::App& app, const Command& command) {
  app.footer(command.examples.empty() ? "" : "Examples:\n" + command.examples);
  app.require_subcommand(0, 1);
  for (const Option& option : command.options) {
    declareOption(app, option);
  }
  for (const Command& subcommand : command.subcommands) {
    declareCommand(*app.add_subcommand(subcommand.name, subcommand.summary), subcommand);
  }
}

}  // namespace

std::expected<const Command*, int> parseArguments(const Command& program,
                                                  std::span<const std::string> arguments) {
  CLI::App root{program.summary, program.name};
  root.get_formatter()->enable_footer_formatting(false);
  root.get_formatter()->column_width(36);
  root.set_version_flag("--version", "ebbway " EBBWAY_VERSION);
  declareCommand(root, program);

  const Words words = readWords(program, arguments);
  std::vector<std::string> last_first = words.path;
  last_first.append_range(words.rest);
  std::ranges::reverse(last_first);

  std::string complaint;
  try {
    root.parse(last_first);
  } catch (const CLI::Success& done) {
    return std::unexpected(root.exit(done));
  } catch (const CLI::ParseError& error) {
    complaint = error.what();
  }

  const CLI::App* app = &root;
  const Command* command = &program;
  std::string path = program.name;
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    command = &*std::ranges::find(command->subcommands, app->get_name(), &Command::name);
    path += ' ' + command->name;
  }
  if (complaint.empty() && command->run) {
    return command;
  }
  if (const auto unread = app->remaining(); !command->run && !unread.empty()) {
    std::vector<std::string_view> names{"--help", "--version"};
    std::ranges::transform(command->subcommands, std::back_inserter(names), &Command::name);
    complaint = unread.front().starts_with('-')
                    ? fmt::format("name a command for {}", unread.front())
                    : fmt::format(R"(unknown command "{}"; did you mean "{}"?)", unread.front(),
                                  nearestName(unread.front(), names));
  }
  if (complaint.empty()) {
    std::cerr << root.help();
  } else {
    printError(fmt::format("{} (see `{} --help`)", complaint, path));
  }
  return std::unexpected(kCouldNotAnswer);
}

}  // namespace ebbway::cli
