#pragma once
#include <cstdlib>
#include <cstdio>
#define TUNE(name, value) static const double name = std::getenv(#name) ? std::atof(std::getenv(#name)) : value
#define TRACE(...) do { static const bool on = std::getenv("TRACE"); if (on) std::fprintf(stderr, __VA_ARGS__); } while (0)
