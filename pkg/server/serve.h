#pragma once

#include "pkg/cli/command.h"

namespace ebbway::cli {

// Runs the extender until SIGTERM or SIGINT.
Command serveCommand();

}  // namespace ebbway::cli
