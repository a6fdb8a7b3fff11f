#pragma once

#include "core/deadline.hpp"
#include "core/parallel.hpp"

namespace congeal::points::landmarks {

/// Work done against a budget, in rough nanoseconds. Unlike a deadline, a budget ends a search at
/// the same step on every run.
class Meter {
 public:
  /// `job` is null off the caller's thread.
  Meter(double budget, Job* job, const Deadline& deadline)
      : budget_(budget), job_(job), deadline_(deadline) {}

  /// Returns whether the search may go on.
  bool spend(double work) {
    constexpr double kLookEvery = 1e5;
    if ((spent_ += work) >= next_look_) {
      next_look_ = spent_ + kLookEvery;
      late_ = deadline_.passed();
      if (job_) job_->reach(spent_ / (spent_ + budget_));
    }
    return running();
  }
  bool running() const { return spent_ < budget_ && !late_; }
  bool late() const { return late_; }
  double spent() const { return spent_; }
  double left() const { return budget_ - spent_; }
  /// Replaces what is left of the budget.
  void allow(double work) { budget_ = spent_ + work; }
  const Deadline& deadline() const { return deadline_; }

 private:
  double budget_, spent_ = 0, next_look_ = 0;
  bool late_ = false;
  Job* job_;
  const Deadline& deadline_;
};

}  // namespace congeal::points::landmarks
