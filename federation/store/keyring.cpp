#include "federation/store/keyring.h"

#include <algorithm>
#include <memory>
#include <sstream>
#include <stdexcept>

#include <boost/algorithm/string/trim.hpp>
#include <openssl/evp.h>

#include "federation/base/crypto.h"
#include "federation/base/log.h"

namespace kubefed::store {
namespace {

// An encrypted value is: key id, nonce, tag, ciphertext.
constexpr size_t kIdSize = 8;
constexpr size_t kNonceSize = 12;
constexpr size_t kTagSize = 16;
constexpr size_t kHeaderSize = kIdSize + kNonceSize + kTagSize;
constexpr size_t kKeySize = 32;

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

enum class Direction { kDecrypt, kEncrypt };

// Turns `text` into its other form in place. Encrypting writes the tag, decrypting checks it.
bool RunCipher(Direction direction, std::string_view key, std::string_view nonce, std::string_view name,
               char* tag, char* text, size_t size) {
  static EVP_CIPHER* const kCipher = EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr);
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> owner(EVP_CIPHER_CTX_new(),
                                                                         EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* context = owner.get();
  const bool encrypt = direction == Direction::kEncrypt;
  auto* data = reinterpret_cast<unsigned char*>(text);
  int done = 0;
  return EVP_CipherInit_ex2(context, kCipher, Bytes(key), Bytes(nonce), encrypt ? 1 : 0, nullptr) == 1 &&
         EVP_CipherUpdate(context, nullptr, &done, Bytes(name), static_cast<int>(name.size())) == 1 &&
         EVP_CipherUpdate(context, data, &done, data, static_cast<int>(size)) == 1 &&
         (encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, kTagSize, tag) == 1) &&
         EVP_CipherFinal_ex(context, data + size, &done) == 1 &&
         (!encrypt || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, kTagSize, tag) == 1);
}

std::runtime_error Altered(std::string_view name) {
  return std::runtime_error(
      fmt::format(R"(the store is damaged: entry "{}" is not what was written; restore a backup)",
                  base::Printable(name)));
}

}  // namespace

Keyring::Key::Key(std::string bytes)
    : secret(std::move(bytes)), id(base::HmacSha256(secret, "key id").substr(0, kIdSize)) {}

Keyring Keyring::Generate() { return Keyring().WithNewKey(); }

Keyring Keyring::Parse(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Keyring keyring;
  std::istringstream lines{std::string(text)};
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    boost::trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const auto secret = base::DecodeBase64(line);
    if (!secret || secret->size() != kKeySize) {
      throw std::runtime_error(
          fmt::format("line {} of the encryption keys is not {} bytes in base64", number, kKeySize));
    }
    keyring.keys_.emplace_back(*secret);
  }
  if (keyring.keys_.empty()) throw std::runtime_error("the file of encryption keys holds no key");
  return keyring;
}

std::string Keyring::Serialize() const {
  std::string text;
  for (const Key& key : keys_) text += base::EncodeBase64(key.secret) + "\n";
  return text;
}

Keyring Keyring::WithNewKey() const {
  Keyring keyring = *this;
  keyring.keys_.emplace(keyring.keys_.begin(), base::RandomBytes(kKeySize));
  return keyring;
}

Keyring Keyring::WithoutOldKeys() const {
  Keyring keyring;
  keyring.keys_.push_back(keys_.front());
  return keyring;
}

std::string Keyring::Encrypt(std::string_view name, std::string_view plain) const {
  const Key& key = keys_.front();
  const std::string nonce = base::RandomBytes(kNonceSize);
  std::string sealed;
  sealed.reserve(kHeaderSize + plain.size());
  sealed.append(key.id).append(nonce).append(kTagSize, '\0').append(plain);
  if (!RunCipher(Direction::kEncrypt, key.secret, nonce, name, &sealed[kIdSize + kNonceSize],
                 &sealed[kHeaderSize], plain.size())) {
    throw std::runtime_error("OpenSSL cannot encrypt with AES-256-GCM");
  }
  return sealed;
}

std::string Keyring::Decrypt(std::string_view name, std::string_view sealed) const {
  if (sealed.size() < kHeaderSize) throw Altered(name);
  const std::string_view id = sealed.substr(0, kIdSize);
  const auto key = std::ranges::find(keys_, id, &Key::id);
  if (key == keys_.end()) {
    throw std::runtime_error(fmt::format(
        R"(wrong encryption key: entry "{}" needs key {}, but the key here is {}; put back the key file )"
        "that belongs to this store",
        base::Printable(name), base::EncodeHex(id), base::EncodeHex(keys_.front().id)));
  }
  std::string tag(sealed.substr(kIdSize + kNonceSize, kTagSize));
  std::string plain(sealed.substr(kHeaderSize));
  if (!RunCipher(Direction::kDecrypt, key->secret, sealed.substr(kIdSize, kNonceSize), name, tag.data(),
                 plain.data(), plain.size())) {
    throw Altered(name);
  }
  return plain;
}

}  // namespace kubefed::store
