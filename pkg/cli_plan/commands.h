#pragma once

#include "pkg/cli/command.h"

namespace ebbway::cli {

Command nodesCommand();
Command planCommand();

}  // namespace ebbway::cli
