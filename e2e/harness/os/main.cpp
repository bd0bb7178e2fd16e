// keeper PROGRAM [ARGUMENT]...
// Runs a program for e2e::Process, and adopts the daemons that it leaves. When the other end of descriptor 3
// closes, which the death of a test also does, it kills them all.
#include <array>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace {

constexpr int kChannel = 3;

void Report(int number) { send(kChannel, &number, sizeof number, MSG_NOSIGNAL); }

void KillChildren() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    siginfo_t unused{};
    if (std::isdigit(name[0]) == 0) continue;
    // Succeeds only for a child of ours, whose id cannot be reused until we reap it.
    if (waitid(P_PID, std::stoi(name), &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
      kill(std::stoi(name), SIGKILL);
  }
}

// Reports the program's status if it has ended. Returns whether any child is left.
bool Reap(pid_t program) {
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
    if (ended == program) Report(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
  }
  return ended == 0;
}

}  // namespace

int main(int, char** arguments) {
  // Out of the reach of a signal to the test's process group.
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  fcntl(kChannel, F_SETFD, FD_CLOEXEC);
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &child_ended, nullptr);

  const pid_t program = fork();
  if (program < 0) return 1;
  if (program == 0) {
    pthread_sigmask(SIG_UNBLOCK, &child_ended, nullptr);
    std::signal(SIGPIPE, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(arguments[1], &arguments[1]);
    std::perror(arguments[1]);
    _exit(127);
  }
  Report(program);

  std::array<pollfd, 2> events{{{kChannel, POLLIN}, {signalfd(-1, &child_ended, 0), POLLIN}}};
  while (Reap(program)) {
    poll(events.data(), events.size(), -1);
    // Each death hands us that child's children, so this comes round until none is left.
    if (events[0].revents != 0) KillChildren();
    signalfd_siginfo unused{};
    if (read(events[1].fd, &unused, sizeof unused) < 0) return 1;
  }
}
