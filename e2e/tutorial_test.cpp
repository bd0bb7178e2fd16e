#include <sstream>

#include "e2e/harness/fixture.h"
#include "federation/base/files.h"

namespace kubefed::e2e {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string ShellBlocks(const std::string& page) {
  std::istringstream lines(page);
  std::string script;
  bool inside = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      inside = line == "```sh";
    } else if (inside) {
      script += line + "\n";
    }
  }
  return script;
}

class Tutorial : public FederationTest {};

TEST_F(Tutorial, RunsAsWritten) {
  const auto members =
      JoinMembers({"region=eu,tier=prod", "region=eu,tier=staging", "region=asia,tier=prod"});
  fed.Kubectl({"apply", "-f", SourcePath("docs/examples/demo/shop.yaml")});
  const std::string output =
      fed.Run({"bash", "-ec", ShellBlocks(base::ReadFile(SourcePath("docs/tutorial.md")))});
  EXPECT_THAT(output, ContainsRegex("tokyo +NotSelected +its selector needs region=eu"));
  EXPECT_THAT(output, HasSubstr(R"({"local":"kept","text":"hello"})"));
  EXPECT_THAT(output, ContainsRegex("paris +NotSelected +its selector needs tier=prod"));
  EXPECT_THAT(output, ContainsRegex("Progressing +3 "));
  EXPECT_FALSE(members[0]->Api().Has("/api/v1/namespaces/default/secrets/license"));
}

}  // namespace
}  // namespace kubefed::e2e
