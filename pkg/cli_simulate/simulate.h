#pragma once

#include "pkg/cli/command.h"

namespace ebbway::cli {

Command simulateCommand();

}  // namespace ebbway::cli
