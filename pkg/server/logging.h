#pragma once

#include <string>

namespace ebbway {

// Sends the log to standard error, as "text" or "json". Either way an entry is one line, whatever
// its message holds.
void startLogging(const std::string& format, const std::string& level);

}  // namespace ebbway
