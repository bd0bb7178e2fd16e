#pragma once

#include <optional>
#include <string_view>

#include <openssl/types.h>

#include "federation/auth/certificates.h"
#include "federation/auth/user.h"

// The OpenSSL side of the server. Both setters throw std::runtime_error.
namespace kubefed::server {

// Asks clients for a certificate of this authority, and lets in those that have none.
void TrustClients(SSL_CTX* context, std::string_view authority);
// For the connections that follow.
void UseCertificate(SSL_CTX* context, const auth::KeyPair& pair);

struct Peer {
  auth::User user;
  auth::Validity validity;
};
// After the handshake: whom the client's certificate names, if it gave one that holds.
[[nodiscard]] std::optional<Peer> PeerOf(const SSL* connection);

}  // namespace kubefed::server
