#pragma once

#include <string>

#include "federation/api/plan.h"

// What `kubefed plan` and `kubefed status --verify` print.
namespace kubefed::cli {

// A step that would not take effect.
[[nodiscard]] bool IsBlocked(const api::PlanStep& step);

[[nodiscard]] std::string PlanView(const api::Plan& plan);
[[nodiscard]] std::string VerificationView(const api::Verification& verification);

}  // namespace kubefed::cli
