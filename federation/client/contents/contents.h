#pragma once

#include <functional>
#include <string>

#include "federation/api/schema/object.h"
#include "federation/client/transport.h"

namespace kubefed::client {

// Whether deleting a Namespace or a definition could destroy something of the cluster's own.
struct Contents {
  enum class State {
    kDisposable,
    kOccupied,
    // It could not be listed whole, which may pass.
    kUnknown,
  };
  State state = State::kDisposable;
  // Unless it is disposable: "it holds secrets/db".
  std::string reason;
};

// Whether an object, given with its metadata only, is the caller's to destroy.
using Disposable = std::function<bool(const api::Key& key, const api::Json& object)>;

// The contents are disposable if each object is, or is what every namespace is given, or is a dependant of
// another object in it. A claim is never a mere dependant. An outage is thrown as api::StatusError.
base::Task<Contents> SearchNamespace(Transport& transport, std::string ns, Disposable disposable);

// What a search found, or else that the server would not let it finish.
base::Task<Contents> UnlessIncomplete(base::Task<Contents> search);

}  // namespace kubefed::client
