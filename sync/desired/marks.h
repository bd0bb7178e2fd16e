#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "federation/api/schema/object.h"
#include "federation/client/transport.h"

namespace kubefed::sync {

// Our name in a copy's managedFields.
inline constexpr std::string_view kFieldManager = "kubefed";

// With this resourceVersion an apply creates an absent object, and gets a 409 from one that exists.
inline constexpr std::string_view kCreateOnly = "1";

// A server-side apply as our field manager.
[[nodiscard]] client::Request ApplyRequest(std::string path, std::string body, bool dry_run = false);

struct Federation {
  std::string uid;
  // Digests are keyed, so that one cannot be used to guess a Secret.
  std::string digest_key;
};

// What a copy says of where it came from.
struct Mark {
  std::string source_uid;  // Of the hub's object.
  api::Revision revision = 0;
  uint64_t digest = 0;  // Of what was sent.

  bool operator==(const Mark&) const = default;
};

[[nodiscard]] uint64_t Digest(const Federation& federation, std::string_view content);

void WriteMark(const Federation& federation, const api::Key& key, const Mark& mark, api::Json& copy);
// None unless this federation made the mark for this kind and name: controllers copy annotations onto other
// objects.
[[nodiscard]] std::optional<Mark> ReadMark(const Federation& federation, const api::Key& key,
                                           const api::Json& copy);
[[nodiscard]] std::string_view OwnerOf(const api::Json& copy);

[[nodiscard]] size_t HashFields(const api::Json& fields_v1);

}  // namespace kubefed::sync
