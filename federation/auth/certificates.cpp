#include "federation/auth/certificates.h"

#include <memory>
#include <stdexcept>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

namespace kubefed::auth {
namespace {

template <auto kFree>
struct Deleter {
  void operator()(auto* pointer) const { kFree(pointer); }
};
template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Deleter<kFree>>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Bio = Owned<BIO, BIO_free>;

void Check(bool succeeded, const std::string& action) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  throw std::runtime_error("cannot " + action + (reason ? std::string(": ") + reason : ""));
}

Bio Reading(std::string_view text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

Certificate ReadCertificate(std::string_view pem) {
  Certificate certificate(PEM_read_bio_X509(Reading(pem).get(), nullptr, nullptr, nullptr));
  Check(certificate != nullptr, "read a certificate");
  return certificate;
}

Key ReadKey(std::string_view pem) {
  Key key(PEM_read_bio_PrivateKey(Reading(pem).get(), nullptr, nullptr, nullptr));
  Check(key != nullptr, "read a private key");
  return key;
}

template <typename Write>
std::string Written(const Write& write) {
  const Bio bio(BIO_new(BIO_s_mem()));
  Check(write(bio.get()) == 1, "write PEM");
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &bytes);
  return {bytes, static_cast<size_t>(size)};
}

base::WallTime TimeOf(const ASN1_TIME* time) {
  std::tm parts{};
  Check(ASN1_TIME_to_tm(time, &parts) == 1, "read a certificate's dates");
  return base::WallTime(std::chrono::seconds(timegm(&parts)));
}

// A certificate for a new key, not yet signed.
class Draft {
 public:
  explicit Draft(Validity validity) : key_(EVP_EC_gen("P-256")), certificate_(X509_new()) {
    constexpr int kSerialBits = 127;
    const Owned<BIGNUM, BN_free> serial(BN_new());
    X509* certificate = certificate_.get();
    Check(
        key_ && certificate && X509_set_version(certificate, X509_VERSION_3) &&
            BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ANY, BN_RAND_BOTTOM_ANY) &&
            BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
            ASN1_TIME_set(X509_getm_notBefore(certificate), validity.not_before.time_since_epoch().count()) &&
            ASN1_TIME_set(X509_getm_notAfter(certificate), validity.not_after.time_since_epoch().count()) &&
            X509_set_pubkey(certificate, key_.get()),
        "make a certificate");
  }

  // As plain UTF-8, which lifts X.509's limit of 64 characters: Kubernetes has longer names.
  void AddName(int field, std::string_view value) {
    Check(!value.empty() &&
              X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate_.get()), field, V_ASN1_UTF8STRING,
                                         reinterpret_cast<const unsigned char*>(value.data()),
                                         static_cast<int>(value.size()), -1, 0),
          "put the name \"" + std::string(value) + "\" in a certificate");
  }

  void CopyNames(const X509* from) {
    Check(X509_set_subject_name(certificate_.get(), X509_get_subject_name(from)) == 1,
          "copy a certificate's names");
  }

  void AddHosts(const std::vector<std::string>& hosts) {
    const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(GENERAL_NAMES_new());
    for (const std::string& host : hosts) {
      const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address(a2i_IPADDRESS(host.c_str()));
      GENERAL_NAME* name =
          a2i_GENERAL_NAME(nullptr, nullptr, nullptr, address ? GEN_IPADD : GEN_DNS, host.c_str(), 0);
      Check(name && sk_GENERAL_NAME_push(names.get(), name), "put the host " + host + " in a certificate");
    }
    Check(
        X509_add1_ext_i2d(certificate_.get(), NID_subject_alt_name, names.get(), 0, X509V3_ADD_DEFAULT) == 1,
        "put hosts in a certificate");
  }

  KeyPair SignAsAuthority() {
    AddExtension(NID_basic_constraints, "critical,CA:TRUE,pathlen:0", certificate_.get());
    AddExtension(NID_key_usage, "critical,keyCertSign,digitalSignature", certificate_.get());
    AddExtension(NID_subject_key_identifier, "hash", certificate_.get());
    return Sign(certificate_.get(), key_.get());
  }

  KeyPair SignFor(const char* usage, const KeyPair& authority) {
    const Certificate issuer = ReadCertificate(authority.certificate);
    AddExtension(NID_basic_constraints, "critical,CA:FALSE", issuer.get());
    AddExtension(NID_key_usage, "critical,digitalSignature", issuer.get());
    AddExtension(NID_ext_key_usage, usage, issuer.get());
    AddExtension(NID_authority_key_identifier, "keyid", issuer.get());
    return Sign(issuer.get(), ReadKey(authority.key).get());
  }

 private:
  void AddExtension(int id, const char* value, X509* issuer) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer, certificate_.get(), nullptr, nullptr, 0);
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value));
    Check(extension && X509_add_ext(certificate_.get(), extension.get(), -1), "extend a certificate");
  }

  KeyPair Sign(X509* issuer, EVP_PKEY* issuer_key) {
    Check(X509_set_issuer_name(certificate_.get(), X509_get_subject_name(issuer)) &&
              X509_sign(certificate_.get(), issuer_key, EVP_sha256()),
          "sign a certificate");
    return {.certificate = Written([&](BIO* bio) { return PEM_write_bio_X509(bio, certificate_.get()); }),
            .key = Written([&](BIO* bio) {
              return PEM_write_bio_PrivateKey(bio, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
            })};
  }

  Key key_;
  Certificate certificate_;
};

}  // namespace

Validity Validity::For(base::WallTime now, std::chrono::seconds lifetime) {
  const auto allowance = std::min<std::chrono::seconds>(std::chrono::minutes(5), lifetime / 10);
  return {.not_before = now - allowance, .not_after = now + lifetime};
}

base::WallTime Validity::RenewAt() const { return not_after - ((not_after - not_before) / 3); }

KeyPair MakeAuthority(std::string_view name, Validity validity) {
  Draft draft(validity);
  draft.AddName(NID_organizationalUnitName, "kubefed authority");
  draft.AddName(NID_commonName, name);
  return draft.SignAsAuthority();
}

KeyPair IssueServerCertificate(const KeyPair& authority, const std::vector<std::string>& hosts,
                               Validity validity) {
  Draft draft(validity);
  draft.AddName(NID_commonName, "kubefed hub");
  draft.AddHosts(hosts);
  return draft.SignFor("serverAuth", authority);
}

KeyPair IssueClientCertificate(const KeyPair& authority, std::string_view user,
                               const std::vector<std::string>& groups, Validity validity) {
  Draft draft(validity);
  for (const std::string& group : groups) draft.AddName(NID_organizationName, group);
  draft.AddName(NID_commonName, user);
  return draft.SignFor("clientAuth", authority);
}

KeyPair RenewClientCertificate(const KeyPair& authority, std::string_view certificate, Validity validity) {
  const Certificate old = ReadCertificate(certificate);
  Check(X509_verify(old.get(), ReadKey(authority.key).get()) == 1, "renew another authority's certificate");
  Draft draft(validity);
  draft.CopyNames(old.get());
  return draft.SignFor("clientAuth", authority);
}

Validity ValidityOf(std::string_view certificate) {
  const Certificate parsed = ReadCertificate(certificate);
  return {.not_before = TimeOf(X509_get0_notBefore(parsed.get())),
          .not_after = TimeOf(X509_get0_notAfter(parsed.get()))};
}

}  // namespace kubefed::auth
