#include "federation/auth/certificates.h"

#include <gmock/gmock.h>

namespace kubefed::auth {
namespace {

using namespace std::chrono_literals;

constexpr base::WallTime kNow(1'800'000'000s);

TEST(Certificates, KeepTheirDatesAndAreDueWellBeforeTheyExpire) {
  const Validity decades = Validity::For(kNow, std::chrono::years(50));
  const KeyPair authority = MakeAuthority("fleet", decades);
  EXPECT_EQ(ValidityOf(authority.certificate).not_after, decades.not_after);
  const Validity served = ValidityOf(
      IssueServerCertificate(authority, {"::1", "hub.example"}, Validity::For(kNow, 30h)).certificate);
  EXPECT_LT(served.not_before, kNow);
  EXPECT_THAT(served.RenewAt(), testing::AllOf(testing::Gt(kNow + 19h), testing::Le(kNow + 20h)));
}

TEST(Certificates, AreRenewedOnlyByTheAuthorityThatSignedThem) {
  const Validity day = Validity::For(kNow, 24h);
  const KeyPair authority = MakeAuthority("fleet", day);
  const KeyPair first = IssueClientCertificate(authority, std::string(200, 'u'), {"a", "b"}, day);
  EXPECT_NE(RenewClientCertificate(authority, first.certificate, day).key, first.key);
  EXPECT_THROW(std::ignore = RenewClientCertificate(MakeAuthority("fleet", day), first.certificate, day),
               std::runtime_error);
  EXPECT_THROW(std::ignore = IssueClientCertificate(authority, "", {}, day), std::runtime_error);
  EXPECT_THROW(std::ignore = ValidityOf("not PEM"), std::runtime_error);
}

}  // namespace
}  // namespace kubefed::auth
