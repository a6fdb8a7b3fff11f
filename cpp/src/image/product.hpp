// A product of matrices by the kernels, which are several times as fast as Eigen's baseline code.
#pragma once

#include <Eigen/Core>

#include "kernels/kernels.hpp"

namespace congeal {

/// The least length that the kernels take, and that holds `count` values.
inline int whole_blocks(Eigen::Index count) {
  return int(count + kernels::kBlock - 1) / kernels::kBlock * kernels::kBlock;
}

/// Room for the left factor of `product`: whole blocks of rows, and a last column of zeros.
inline Eigen::MatrixXf left_factor(Eigen::Index rows, Eigen::Index cols) {
  return Eigen::MatrixXf::Zero(whole_blocks(rows), cols + 1);
}

/// a * b, as a network's layer with the weights a, on the pixels that are the columns of b.
inline Eigen::MatrixXf product(const Eigen::MatrixXf& a, const Eigen::MatrixXf& b) {
  Eigen::MatrixXf out(a.rows(), b.cols());
  kernels::get().convolve({a.data(), int(b.rows()), int(a.rows()), 1, 1, false},
                          {const_cast<float*>(b.data()), 1, int(b.cols()), 0, b.rows()},
                          {out.data(), 1, int(b.cols()), 0, a.rows()});
  return out;
}

}  // namespace congeal
