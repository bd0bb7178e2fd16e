#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kubefed::store {

// AES-256-GCM keys. The first encrypts; a value names its key by id, so any of them decrypts.
class Keyring {
 public:
  [[nodiscard]] static Keyring Generate();
  // One base64 key a line; blank lines and # comments are skipped. Throws if a key is bad or there is none.
  [[nodiscard]] static Keyring Parse(std::string_view text);
  [[nodiscard]] std::string Serialize() const;

  // A new key, followed by these.
  [[nodiscard]] Keyring WithNewKey() const;
  [[nodiscard]] Keyring WithoutOldKeys() const;

  // `name` is authenticated too, so a value cannot be moved to another entry.
  [[nodiscard]] std::string Encrypt(std::string_view name, std::string_view plain) const;
  // Throws if the key is not here or the value was altered.
  [[nodiscard]] std::string Decrypt(std::string_view name, std::string_view sealed) const;

 private:
  struct Key {
    explicit Key(std::string bytes);
    std::string secret;
    std::string id;
  };

  Keyring() = default;

  std::vector<Key> keys_;
};

}  // namespace kubefed::store
