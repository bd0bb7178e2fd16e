#pragma once

#include <optional>

#include "federation/api/object.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// How a reason below begins when it is no occupant, but a search that could not finish.
inline constexpr std::string_view kNotListedWhole = "it could not be listed whole: ";

// Whether an object, given with its metadata only, is the caller's to destroy.
using Disposable = std::function<bool(const api::Key& key, const api::Json& object)>;

// Why deleting the namespace could destroy something of the cluster's own: "it holds secrets/db", or that it
// could not be listed whole. None if it holds only what is disposable, what every namespace is given, and
// dependants of the objects in it. A claim is never a mere dependant. An outage is thrown as
// api::StatusError.
base::Task<std::optional<std::string>> WhyNamespaceMustStay(Transport& transport, std::string ns,
                                                            Disposable disposable);

// The reason that a search found, or else that the server would not let it finish.
base::Task<std::optional<std::string>> UnlessListedWhole(base::Task<std::optional<std::string>> search);

}  // namespace kubefed::client
