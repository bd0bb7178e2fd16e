#include <gtest/gtest.h>

#include "federation/base/crypto.h"
#include "federation/base/log.h"
#include "federation/base/timestamp.h"

namespace kubefed::base {
namespace {

TEST(Base64, ReadsWhatKubernetesReads) {
  for (const std::string bytes : {"", "a", "ab", "abc", "\xff\xfe"})
    EXPECT_EQ(DecodeBase64(EncodeBase64(bytes)), bytes);
  EXPECT_EQ(DecodeBase64("YW\r\nI=\n"), "ab");
  for (const char* bad : {"YQ", "Y===", "YQ=a", "YQ==YQ==", "    YQ==", "YW-_"})
    EXPECT_FALSE(DecodeBase64(bad)) << bad;
}

TEST(Time, ReadsOffsetsAndFractions) {
  EXPECT_EQ(FormatTime(ParseTime("2027-01-02T03:04:05.678+02:00").value()), "2027-01-02T01:04:05Z");
  EXPECT_FALSE(ParseTime("2027-01-02T03:04:05"));
}

TEST(Printable, EscapesControlsOnly) { EXPECT_EQ(Printable("é\n\x1b[0m\xc2\x9b"), "é\\x0a\\x1b[0m\\u009b"); }

}  // namespace
}  // namespace kubefed::base
