#include "e2e/harness/tls.h"

#include "e2e/harness/os/places.h"
#include "federation/base/files.h"

namespace kubefed::e2e {

const LoopbackTls& Tls() {
  static const LoopbackTls kTls = [] {
    LoopbackTls tls{.authority = auth::MakeAuthority("loopback", FreshValidity()),
                    .certificate_file = ScratchInMemory() / "tls.crt",
                    .key_file = ScratchInMemory() / "tls.key"};
    tls.server = auth::IssueServerCertificate(tls.authority, {"127.0.0.1", "localhost"}, FreshValidity());
    base::WritePrivateFile(tls.certificate_file, tls.server.certificate);
    base::WritePrivateFile(tls.key_file, tls.server.key);
    return tls;
  }();
  return kTls;
}

auth::Validity FreshValidity() {
  return auth::Validity::For(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()),
                             std::chrono::days(7));
}

}  // namespace kubefed::e2e
