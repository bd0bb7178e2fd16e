#include "federation/server/http/tls.h"

#include <ctime>
#include <memory>
#include <stdexcept>

#include <openssl/pem.h>
#include <openssl/ssl.h>

namespace kubefed::server {
namespace {

void Check(bool succeeded, const char* what) {
  if (!succeeded) throw std::runtime_error(std::string("cannot use ") + what);
}

template <auto kRead, auto kFree>
auto ReadPem(std::string_view pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> bio(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  auto* read = kRead(bio.get(), nullptr, nullptr, nullptr);
  return std::unique_ptr<std::remove_pointer_t<decltype(read)>, decltype(kFree)>(read, kFree);
}

std::vector<std::string> NameParts(const X509_NAME* name, int nid) {
  std::vector<std::string> parts;
  for (int at = -1; (at = X509_NAME_get_index_by_NID(name, nid, at)) >= 0;) {
    const ASN1_STRING* text = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, at));
    parts.emplace_back(reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)), ASN1_STRING_length(text));
  }
  return parts;
}

base::WallTime ToWallTime(const ASN1_TIME* time) {
  std::tm fields{};
  ASN1_TIME_to_tm(time, &fields);
  return base::WallTime(std::chrono::seconds(timegm(&fields)));
}

}  // namespace

void TrustClients(SSL_CTX* context, std::string_view authority) {
  const auto certificate = ReadPem<PEM_read_bio_X509, X509_free>(authority);
  Check(certificate && X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get()) == 1,
        "the authority's certificate");
  // A bad certificate gets a 401, which clients explain better than a failed handshake. PeerOf checks.
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // Without resumption and renegotiation, each connection proves its certificate exactly once.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
}

void UseCertificate(SSL_CTX* context, const auth::KeyPair& pair) {
  const auto certificate = ReadPem<PEM_read_bio_X509, X509_free>(pair.certificate);
  const auto key = ReadPem<PEM_read_bio_PrivateKey, EVP_PKEY_free>(pair.key);
  Check(
      certificate && key && SSL_CTX_use_cert_and_key(context, certificate.get(), key.get(), nullptr, 1) == 1,
      "the serving certificate");
}

std::optional<Peer> PeerOf(const SSL* connection) {
  const X509* certificate = SSL_get0_peer_certificate(connection);
  if (!certificate || SSL_get_verify_result(connection) != X509_V_OK) return std::nullopt;
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const std::vector<std::string> names = NameParts(subject, NID_commonName);
  if (names.size() != 1) return std::nullopt;
  return Peer{.user = {.name = names.front(), .groups = NameParts(subject, NID_organizationName)},
              .validity = {.not_before = ToWallTime(X509_get0_notBefore(certificate)),
                           .not_after = ToWallTime(X509_get0_notAfter(certificate))}};
}

}  // namespace kubefed::server
