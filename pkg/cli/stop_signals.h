#pragma once

namespace ebbway::cli {

// From now on SIGINT, SIGTERM and SIGHUP are counted, the last not under nohup. A
// terminal that hangs up signals more than once, so that counts only as a first signal. The third
// ends the program.
void countStopSignals();
int stopSignals();

}  // namespace ebbway::cli
