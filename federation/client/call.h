#pragma once

#include "federation/client/transport.h"

namespace kubefed::client {

inline constexpr std::string_view kAcceptMetadata =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
inline constexpr std::string_view kAcceptMetadataList =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

// These throw api::StatusError for any reply but a success, with code zero if none came whole.

base::Task<api::Json> Call(Transport& transport, Request request);
base::Task<api::Json> Get(Transport& transport, std::string target);
// Null for a 404.
base::Task<api::Json> GetIfPresent(Transport& transport, std::string target);

// Reads a collection page by page, until `visit` returns false. Returns the list's resourceVersion.
base::Task<std::string> List(Transport& transport, std::string target, std::string_view accept,
                             std::function<bool(const api::Json& item)> visit);

// Its message, unless that could show the member's address, proxy or certificate. Those are only for users
// who may get the Cluster.
[[nodiscard]] std::string WithoutConnectionDetails(const api::Status& failure);

// Whether the failure is of the way to the server, and says nothing about what was asked.
[[nodiscard]] bool IsOutage(const api::Status& failure);

}  // namespace kubefed::client
