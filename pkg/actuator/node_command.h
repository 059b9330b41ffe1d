#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "pkg/base/descriptor.h"
#include "pkg/base/result.h"
#include "pkg/base/symbol.h"

namespace ebbway {

// Fails if there is no shell to run a NodeCommand with.
Result<> checkShell();

// The user's command, run by `sh` with the node's name in NODE and its output on standard error.
// Its whole process group is ended when this object or this process is: by SIGTERM, and after 5 s
// by SIGKILL. What a command that ended by itself has left in the background runs on.
class NodeCommand {
 public:
  // Throws an InputError if no process can be started.
  NodeCommand(const std::string& command, const Symbol& node);
  NodeCommand(const NodeCommand&) = delete;
  NodeCommand& operator=(const NodeCommand&) = delete;
  // Waits for it to end.
  ~NodeCommand();

  // Begins to end it, and does not wait. `hasEnded` is true once all of it has gone.
  void end();
  bool hasEnded();
  // Once it has ended: how it failed, if it did. One that `end` cut short has always failed.
  std::optional<std::string> failure() const;

 private:
  // A child process, which is reaped even if it outlives this object.
  class Child {
   public:
    explicit Child(pid_t pid) : pid_(pid) {}
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();

    pid_t pid() const { return pid_; }
    bool hasExited();
    bool exitedAWhileAgo();
    // As `waitpid` gives it, once it has exited.
    int status() const { return *status_; }
    void kill();

   private:
    void reap(int options);

    pid_t pid_;
    std::optional<int> status_;
    std::chrono::steady_clock::time_point exited_at_;
  };

  struct Pipe {
    Pipe();

    Descriptor read_end;
    Descriptor write_end;
  };

  NodeCommand(const std::string& command, const Symbol& node, Pipe lifeline, Pipe output);
  bool isBeingEnded() const { return !lifeline_; }
  bool groupHasGone();

  // The guard ends the command when this is closed, as the kernel does however we die.
  Descriptor lifeline_;
  Child guard_;
  Child relay_;
  Child shell_;
  bool ended_ = false;
};

}  // namespace ebbway
