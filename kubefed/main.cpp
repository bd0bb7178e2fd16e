#include <algorithm>
#include <array>
#include <cstdio>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "federation/base/log.h"
#include "kubefed/cli/command.h"
#include "kubefed/cli/session.h"
#include "kubefed/cli/values.h"
#include "kubefed/install/hub_context.h"

namespace kubefed::cli {
namespace {

constexpr int kUsageError = 2;
constexpr std::array kNamespacedCommands{"context", "credentials", "dashboard", "plan", "status"};

// A flag that is left out means "all" or "the usual one", which an unset shell variable must not ask for.
std::string WhyNotAValue(const std::string& text) {
  return text.empty() ? "it is empty; give a value, or leave the flag out" : "";
}

// To overlook -n would be to act on more than was meant.
void CheckNamespaceFlag(const CLI::App& app, const GlobalOptions& options) {
  for (const CLI::App* command : app.get_subcommands()) {
    const std::string& name = command->get_name();
    if (options.ns.empty() || std::ranges::count(kNamespacedCommands, name) > 0) continue;
    throw CLI::ValidationError("--namespace",
                               name == "join" ? "to limit the hub's rights in the member, give --namespaces"
                                              : name + " cannot be limited to a namespace");
  }
}

CLI::Option* Add(CLI::App& app, const Option& option, bool* value) {
  return app.add_flag(option.name, *value, option.help);
}

CLI::Option* Add(CLI::App& app, const Option& option, int* value) {
  CLI::Option* added = app.add_option(option.name, *value, option.help)->type_name("N");
  return *value == 0 ? added : added->capture_default_str();
}

CLI::Option* Add(CLI::App& app, const Option& option, std::string* value) {
  return app.add_option(option.name, *value, option.help)->capture_default_str()->take_last();
}

CLI::Option* Add(CLI::App& app, const Option& option, std::vector<std::string>* value) {
  const bool positional = !option.name.starts_with('-');
  return app.add_option(option.name, *value, option.help)->delimiter(',')->allow_extra_args(positional);
}

CLI::Option* Add(CLI::App& app, const Option& option, base::Duration* value) {
  const auto take = [value, name = option.name](const CLI::results_t& texts) {
    const auto duration = ParseDuration(texts.back());
    if (!duration)
      throw CLI::ValidationError(
          name, fmt::format(R"("{}" is not a duration such as 90s, 1h30m or 7d, or is out of range)",
                            texts.back()));
    *value = *duration;
    return true;
  };
  return app.add_option(option.name, take, option.help)
      ->type_name("DURATION")
      ->default_str(FormatDuration(*value));
}

// A refusal says what the option is for, since the word may have been meant for another.
CLI::Validator OneOfTheChoices(const Option& option) {
  const CLI::Validator member = CLI::IsMember(option.choices);
  const auto why_not = [member, help = option.help](const std::string& word) {
    const std::string refusal = member(word);
    return refusal.empty() ? refusal : fmt::format("{} ({})", refusal, help);
  };
  return {why_not, member.get_description()};
}

void AddAll(CLI::App& app, const std::vector<Option>& options) {
  for (const Option& option : options) {
    CLI::Option* added = std::visit([&](auto* value) { return Add(app, option, value); }, option.value);
    added->required(option.required);
    if (option.name.starts_with('-') && !std::holds_alternative<bool*>(option.value))
      added->check(WhyNotAValue);
    if (!option.choices.empty()) added->check(OneOfTheChoices(option));
  }
}

std::string FooterOf(const Command& command) {
  std::string footer = command.details.empty() ? "" : command.details + "\n\n";
  footer += "Examples:\n";
  for (const std::string& example : command.examples) footer += "  " + example + "\n";
  return footer + "\n`kubefed --help` lists the flags that every command takes.";
}

void Complain(const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", base::Printable(error.what()).c_str());
}

int Execute(const Command& command, const GlobalOptions& options) {
  Session session(options, [](Session& self, const std::string& context) {
    return Unscoped(ResolveAndRenew(self, context));
  });
  try {
    command.run(session);
    session.progress.Done();
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    return session.exit_status;
  } catch (const std::exception& error) {
    session.progress.Failed();
    Complain(error);
    return command.failure_status;
  }
}

int Main(int count, char** arguments) {
  CLI::App app("kubefed makes many Kubernetes clusters look like one.", "kubefed");
  app.footer("Start with `kubefed init NAME`, then `kubefed join CLUSTER`. Each command has its own --help.");
  app.require_subcommand(0, 1)->fallthrough();
  app.get_formatter()->column_width(40);
  GlobalOptions options;
  AddAll(app, GlobalFlags(options));
  const std::vector<Command> commands = AllCommands();
  for (const Command& command : commands)
    AddAll(*app.add_subcommand(command.name, command.summary)->footer(FooterOf(command)), command.options);

  try {
    app.parse(count, arguments);
    CheckNamespaceFlag(app, options);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    fmt::print(stderr, "error: {}\nSee `kubefed {}--help`.\n", base::Printable(error.what()),
               chosen.empty() ? "" : chosen.front()->get_name() + " ");
    return kUsageError;
  }
  for (const Command& command : commands)
    if (app.got_subcommand(command.name)) return Execute(command, options);
  fmt::print(stderr, "{}", app.help());
  return kUsageError;
}

}  // namespace
}  // namespace kubefed::cli

int main(int count, char** arguments) {
  try {
    return kubefed::cli::Main(count, arguments);
  } catch (const std::exception& error) {
    kubefed::cli::Complain(error);
    return 1;
  }
}
