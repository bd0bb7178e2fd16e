#pragma once

#include <functional>
#include <string_view>

#include "federation/base/timestamp.h"

namespace kubefed::e2e {

// Returns once `holds` does, and throws "what never happened" at the timeout. An exception from `holds`
// counts as "not yet", and the last one is quoted.
void Eventually(std::string_view what, const std::function<bool()>& holds,
                base::Duration timeout = std::chrono::seconds(30));

// Throws if `holds` fails at any look during the period.
void Consistently(std::string_view what, const std::function<bool()>& holds,
                  base::Duration period = std::chrono::seconds(1));

}  // namespace kubefed::e2e
