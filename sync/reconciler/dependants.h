#pragma once

#include "federation/client/contents/contents.h"

// What a delete in a member would take along.
namespace kubefed::sync {

// As client::SearchNamespace, for a CustomResourceDefinition and its objects.
base::Task<client::Contents> SearchDefinition(client::Transport& transport, std::string name,
                                              client::Disposable disposable);

// The name of a claim or volume whose owners lead, through any others, to the object with this UID.
// `ns` is that object's, and empty if it has none.
base::Task<std::optional<std::string>> FindDependantClaim(client::Transport& transport, std::string ns,
                                                          std::string uid);

}  // namespace kubefed::sync
