#pragma once

#include <string_view>

#include "federation/api/schema/object.h"

// An object is stored in the version it was written in, and converted when read in another.
namespace kubefed::registry {

// Autoscalers and Events have their fields moved. Any other kind only changes its apiVersion.
[[nodiscard]] api::Json ReadAs(const api::Object& object, std::string_view api_version);

// Gives `updated` back what `stored` holds and the version it was written in cannot show.
void KeepHiddenFields(const api::Object& stored, api::Json& updated);

}  // namespace kubefed::registry
