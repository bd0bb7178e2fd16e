#include "federation/store/keyring.h"

#include "federation/store/store_fixture.h"

namespace kubefed::store {
namespace {

TEST(Keyring, NeverEncryptsTheSameWayTwice) {
  const Keyring keys = Keyring::Generate();
  EXPECT_NE(keys.Encrypt("name", "value"), keys.Encrypt("name", "value"));
}

TEST(Keyring, RefusesAValueThatWasMovedCutOrAltered) {
  const Keyring keys = Keyring::Generate();
  const std::string sealed = keys.Encrypt("name", "value");
  EXPECT_THAT([&] { return keys.Decrypt("other", sealed); }, FailsWith("is damaged"));
  for (size_t i = 0; i < sealed.size(); ++i) {
    std::string altered = sealed;
    altered[i] ^= 1;
    EXPECT_THROW(std::ignore = keys.Decrypt("name", altered), std::runtime_error) << i;
    EXPECT_THROW(std::ignore = keys.Decrypt("name", sealed.substr(0, i)), std::runtime_error) << i;
  }
}

TEST(Keyring, DecryptsWithOldKeysUntilTheyAreDropped) {
  const Keyring old_keys = Keyring::Generate();
  const std::string sealed = old_keys.Encrypt("name", "value");
  const Keyring both = Keyring::Parse(old_keys.WithNewKey().Serialize());
  EXPECT_EQ(both.Decrypt("name", sealed), "value");
  EXPECT_THAT([&] { return both.WithoutOldKeys().Decrypt("name", sealed); },
              FailsWith("wrong encryption key"));
}

TEST(Keyring, ReadsAFileAsEditorsSaveIt) {
  const std::string text = Keyring::Generate().Serialize();
  EXPECT_EQ(Keyring::Parse("\xEF\xBB\xBF# new\r\n\r\n " + text.substr(0, 44) + "\r\n").Serialize(), text);
  EXPECT_THAT([&] { return Keyring::Parse(text + "c2hvcnQ="); }, FailsWith("line 2"));
  EXPECT_THAT([] { return Keyring::Parse("# none\n"); }, FailsWith("holds no key"));
}

}  // namespace
}  // namespace kubefed::store
