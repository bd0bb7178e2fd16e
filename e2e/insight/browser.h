#pragma once

#include "e2e/harness/api_client.h"
#include "e2e/harness/workstation.h"

namespace kubefed::e2e {

// Headless Chromium, driven over WebDriver.
class Browser {
 public:
  // WebDriver's codes.
  static constexpr std::string_view kTab = "\ue004";
  static constexpr std::string_view kEnter = "\ue007";
  static constexpr std::string_view kEscape = "\ue00c";
  static constexpr std::string_view kDown = "\ue015";

  Browser();

  void Open(const std::string& address);
  // The body of a function, run in the page.
  api::Json Run(const std::string& script);
  // Of each element that matches, as rendered.
  std::vector<std::string> Texts(const std::string& selector, const std::string& property = "innerText");
  // Into whatever has the focus: one of the keys above, or ASCII text.
  void Press(std::string_view keys);
  void Click(const std::string& selector);
  // What the console has shown as errors since the last call.
  std::vector<std::string> Errors();

 private:
  api::Json Command(const std::string& path, const api::Json& body);

  Workstation machine_;
  uint16_t port_ = FreePort();
  Process driver_;
  ApiClient api_;
  std::string session_ = "/session";
};

}  // namespace kubefed::e2e
