#include "e2e/insight/browser.h"

#include <fmt/core.h>
#include <unistd.h>

#include "e2e/harness/os/wait.h"
#include "federation/api/json/reflect.h"

namespace kubefed::e2e {

using api::JsonArray;
using api::JsonObject;

Browser::Browser()
    : driver_(machine_.Spawn({"chromedriver", fmt::format("--port={}", port_)})),
      api_({.server = fmt::format("http://127.0.0.1:{}", port_)}) {
  Eventually("chromedriver listens", [&] { return api_.Send({.target = "/status"}).Ok(); });
  JsonArray flags{"--headless",
                  "--disable-gpu",
                  "--disable-quic",
                  "--no-first-run",
                  "--disable-background-networking",
                  "--disable-component-update",
                  "--disable-sync",
                  "--window-size=1400,900"};
  flags.emplace_back("--user-data-dir=" + (machine_.Home() / "profile").string());
  // It does not start as root with its sandbox.
  if (geteuid() == 0) flags.emplace_back("--no-sandbox");
  api::Json request;
  api::Ensure(request, {"capabilities", "alwaysMatch", "goog:chromeOptions", "args"}) = std::move(flags);
  session_ += fmt::format("/{}", api::StringAt(Command("", request), {"sessionId"}));
}

api::Json Browser::Command(const std::string& path, const api::Json& body) {
  const client::Response reply =
      api_.Send({.method = "POST", .target = session_ + path, .body = api::Serialize(body)});
  if (!reply.Ok()) throw std::runtime_error(fmt::format("WebDriver refused {}: {}", path, reply.body));
  return api::ParseJson(reply.body).at("value");
}

void Browser::Open(const std::string& address) { Command("/url", JsonObject{{"url", address}}); }

api::Json Browser::Run(const std::string& script) {
  return Command("/execute/sync", JsonObject{{"script", script}, {"args", JsonArray()}});
}

std::vector<std::string> Browser::Texts(const std::string& selector, const std::string& property) {
  return api::FromJson<std::vector<std::string>>(
      Run(fmt::format("return [...document.querySelectorAll({})].map(node => node.{})",
                      api::Serialize(api::Json(selector)), property)));
}

void Browser::Press(std::string_view keys) {
  const size_t width = keys.size() == kTab.size() && keys[0] == kTab[0] ? kTab.size() : 1;
  JsonArray actions;
  for (size_t i = 0; i < keys.size(); i += width) {
    for (const char* type : {"keyDown", "keyUp"})
      actions.emplace_back(JsonObject{{"type", type}, {"value", keys.substr(i, width)}});
  }
  api::Json request;
  api::Ensure(request, {"actions"})
      .emplace_array()
      .emplace_back(JsonObject{{"type", "key"}, {"id", "keyboard"}, {"actions", actions}});
  Command("/actions", request);
}

void Browser::Click(const std::string& selector) {
  // A refresh may replace the element between the two commands.
  Eventually("a click on " + selector, [&] {
    const api::Json found = Command("/element", JsonObject{{"using", "css selector"}, {"value", selector}});
    Command(fmt::format("/element/{}/click", api::StringAt(found.as_object().begin()->value(), {})),
            JsonObject());
    return true;
  });
}

std::vector<std::string> Browser::Errors() {
  std::vector<std::string> errors;
  const api::Json log = Command("/se/log", JsonObject{{"type", "browser"}});
  for (const api::Json& line : log.as_array()) {
    if (api::StringAt(line, {"level"}) == "SEVERE") errors.emplace_back(api::StringAt(line, {"message"}));
  }
  return errors;
}

}  // namespace kubefed::e2e
