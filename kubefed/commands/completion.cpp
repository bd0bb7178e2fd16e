#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "kubefed/cli/session.h"
#include "kubefed/commands/commands.h"

namespace kubefed::cli {
namespace {

// zsh runs the same function, through its bashcompinit.
constexpr std::string_view kFunction = R"(_kubefed_complete() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} chosen= offers word
  for word in "${{COMP_WORDS[@]:1:$((COMP_CWORD-1))}}"; do
    case " {commands} " in *" $word "*) chosen=$word; break ;; esac
  done
  case $chosen in
{flags}    *) offers="{commands}" ;;
  esac
  offers="$offers {global} --help"
  case $previous in
{values}  esac
  COMPREPLY=($(compgen -W "$offers" -- "$current"))
}}
complete -o default -F _kubefed_complete kubefed
)";

std::string WordsOf(const std::vector<Option>& options) {
  std::vector<std::string> words;
  words.reserve(options.size());
  for (const Option& option : options)
    words.push_back(option.name.starts_with('-') ? boost::replace_all_copy(option.name, ",", " ")
                                                 : fmt::to_string(fmt::join(option.choices, " ")));
  std::erase(words, "");
  return fmt::to_string(fmt::join(words, " "));
}

// After a flag that takes a value, offer its choices. With none, the shell offers files.
void AddValueCases(const std::vector<Option>& options, api::StringMap& cases) {
  for (const Option& option : options)
    if (option.name.starts_with('-') && !std::holds_alternative<bool*>(option.value))
      cases.emplace(boost::replace_all_copy(option.name, ",", "|"),
                    fmt::to_string(fmt::join(option.choices, " ")));
}

std::string Script(std::string_view shell) {
  GlobalOptions unused;
  const std::vector<Option> global = GlobalFlags(unused);
  std::vector<std::string> names;
  std::string flags;
  api::StringMap cases;
  AddValueCases(global, cases);
  for (const Command& command : AllCommands()) {
    names.push_back(command.name);
    flags += fmt::format("    {}) offers=\"{}\" ;;\n", command.name, WordsOf(command.options));
    AddValueCases(command.options, cases);
  }
  std::string values;
  for (const auto& [flag, choices] : cases)
    values += fmt::format("    {}) offers=\"{}\" ;;\n", flag, choices);
  std::string script =
      fmt::format(kFunction, fmt::arg("commands", fmt::to_string(fmt::join(names, " "))),
                  fmt::arg("flags", flags), fmt::arg("global", WordsOf(global)), fmt::arg("values", values));
  if (shell == "bash") return script;
  return "#compdef kubefed\nautoload -Uz bashcompinit && bashcompinit\n" + script +
         "# Loaded from fpath, this file is also the first completion.\n"
         "if [[ $funcstack[1] == _kubefed ]]; then _bash_complete -o default -F _kubefed_complete; fi\n";
}

}  // namespace

Command CompletionCommand() {
  auto shell = std::make_shared<std::string>();
  return {
      .name = "completion",
      .summary = "Print a script that completes commands and flags",
      .examples = {"source <(kubefed completion bash)", "source <(kubefed completion zsh)"},
      .options = {{"SHELL", shell.get(), "The shell", true, {"bash", "zsh"}}},
      .run = [shell](Session&) { fmt::print("{}", Script(*shell)); },
  };
}

}  // namespace kubefed::cli
