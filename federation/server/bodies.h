#pragma once

#include "federation/registry/rules/deletion.h"
#include "federation/registry/rules/write.h"
#include "federation/server/http/http.h"
#include "federation/server/http/route.h"

// Reads what a request asks to have written. All of it throws StatusError.
namespace kubefed::server {

// JSON, YAML or protobuf. What the parser noticed goes to `notes`.
[[nodiscard]] api::Json ReadBody(const Request& request, api::StructureOptions& notes);

// Of a POST, PUT or PATCH. The kind, key and user are left for the caller to set.
[[nodiscard]] registry::Write ReadWrite(const Request& request, const Route& route);
// Of a DELETE. The key is left for the caller to set.
[[nodiscard]] registry::Deletion ReadDeletion(const Request& request, const Route& route);

}  // namespace kubefed::server
