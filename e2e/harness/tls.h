#pragma once

#include <string>

#include "federation/auth/certificates.h"

namespace kubefed::e2e {

// The authority of every server that the harness starts, and their certificate, for 127.0.0.1 and localhost.
struct LoopbackTls {
  auth::KeyPair authority;
  auth::KeyPair server;
  std::string certificate_file;
  std::string key_file;
};
[[nodiscard]] const LoopbackTls& Tls();

// From now, for a week.
[[nodiscard]] auth::Validity FreshValidity();

}  // namespace kubefed::e2e
