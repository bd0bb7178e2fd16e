#pragma once

#include <string>
#include <string_view>

#include "federation/api/schema/object.h"

// An object's bytes start with apiVersion, kind and metadata, so that replies can be cut from them without
// parsing. The resourceVersion, which the store's value lacks, is spliced in at the start of the metadata.
namespace kubefed::registry {

// etcd takes 1.5 MiB in a request, which also holds the keys and what encryption adds. SQLite keeps to the
// same, so that every federation can move.
inline constexpr size_t kMaxObjectBytes = size_t{1528} * 1024;
// What the hub itself adds to an object of that size must fit too: a status, and then the marks of a
// deletion.
inline constexpr size_t kMaxBytesWithStatus = size_t{1531} * 1024;
inline constexpr size_t kMaxDeletedObjectBytes = size_t{1532} * 1024;

// The store's value. Throws StatusError if it is too large.
[[nodiscard]] std::string EncodeObject(api::Json object, size_t max_bytes = kMaxObjectBytes);
// Revision zero, for the dry run of a create, gives no resourceVersion.
[[nodiscard]] api::ObjectPtr DecodeObject(api::Key key, std::string_view value, api::Revision revision);

// The JSON of its metadata.
[[nodiscard]] std::string_view MetadataBytes(const api::Object& object);
// As a watch shows an object that went at this revision.
[[nodiscard]] api::Object AtRevision(api::Object object, api::Revision revision);

}  // namespace kubefed::registry
