#pragma once

#include <string>
#include <vector>

#include "federation/client/client.h"
#include "kubefed/cli/session.h"
#include "kubefed/membership/system_namespace.h"

namespace kubefed::cli {

// A hub's service account in a member, and its rights. The names come from the hub alone, so unjoin finds
// them with no record, and two federations never share one.
struct Account {
  // `ns` may be empty, for the default.
  [[nodiscard]] static Account Of(client::Client& hub, const std::string& ns);

  [[nodiscard]] std::string Name() const;
  [[nodiscard]] Label Mark() const;
  // The account, then roles before their bindings. With no namespaces, it may do everything.
  [[nodiscard]] std::vector<api::Json> Objects(const std::vector<std::string>& namespaces) const;

  std::string hub_id;
  std::string ns;
};

// Throws unless this client could make the account.
void CheckMayGrant(client::Client& member, const Account& account,
                   const std::vector<std::string>& namespaces);
// Also takes away what an earlier join granted beyond these namespaces.
void Grant(client::Client& member, const Account& account, const std::vector<std::string>& namespaces);
[[nodiscard]] std::string IssueToken(Session& session, client::Client& member, const Account& account);

void CheckMayRevoke(client::Client& member, const Account& account);
// Waits until all of it is gone. The namespace stays.
void Revoke(Session& session, client::Client& member, const Account& account);

// The account can delete only one of its objects before it loses the right to. This makes the others
// dependants of that one, for the member's garbage collector, and takes the namespace along if it may go.
void RevokeFromWithin(Session& session, client::Client& account_client, const Account& account);

}  // namespace kubefed::cli
