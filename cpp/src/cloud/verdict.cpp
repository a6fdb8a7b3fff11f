#include "cloud/verdict.hpp"

namespace congeal::points {
namespace {

/// The points that a verdict's level should have, in 2-D and 3-D.
constexpr int kAmple[] = {150, 2000};

struct Contact {
  Vector place, normal, other_normal;
};

/// The least, over the free motions, of the sum over contacts of the squared movement along the
/// normal, as a share of the mean squared movement. Each normal is taken once from either scan, so
/// that their noise cancels and cannot pass for shape.
double weakest_hold(const std::vector<Contact>& contacts, const Pairing& pair, const Matrix& pose) {
  if (contacts.empty()) return 0;
  Point centre = Point::Zero();
  for (const Contact& contact : contacts) centre += contact.place.cast<double>() / contacts.size();
  const Point pivot = pair.model == Model::rotation ? pair.pivot(pose).centre : centre;
  Eigen::Matrix<float, 8, 8> products = Eigen::Matrix<float, 8, 8>::Zero();
  Eigen::Matrix3d spread = Eigen::Matrix3d::Zero();
  for (const auto& [place, normal, other_normal] : contacts) {
    const Vector p = place - pivot.cast<float>();
    const auto row = [&](const Vector& n) {
      return (Eigen::Matrix<float, 8, 1>() << n, p.cross(n), p.dot(n), 0).finished();
    };
    products.noalias() += row(normal).lazyProduct(row(other_normal).transpose());
    spread += (p * p.transpose()).cast<double>() / contacts.size();
  }
  const Curvature along =
      (products + products.transpose()).topLeftCorner<7, 7>().cast<double>() / 2;
  Curvature movement = Curvature::Identity();
  movement.block<3, 3>(3, 3) = (spread.trace() + 1) * Eigen::Matrix3d::Identity() - spread;
  movement(6, 6) = spread.trace() + 1;

  // What is locked is made to hold better than anything else.
  const auto free = mask_of(pair.free).asDiagonal().toDenseMatrix();
  const Curvature locked = Curvature::Identity() - free;
  const Curvature whiten =
      Curvature(free * movement * free + locked).llt().matrixL().solve(Curvature::Identity());
  const Curvature holds =
      whiten * free * along * free * whiten.transpose() + contacts.size() * locked;
  return Eigen::SelfAdjointEigenSolver<Curvature>(holds, Eigen::EigenvaluesOnly).eigenvalues()[0];
}

}  // namespace

// Heights are in units of the neighbourhood's reach, so sparse parts of a scan are allowed more.
Evidence examine(const Pairing& pair, int level, const Matrix& pose, Job& job) {
  constexpr double kNear = 3;  // In voxels.
  // Beyond kOtherSide, a parallel surface may be the far side of something thin.
  constexpr float kOn = 0.15f, kOff = 0.25f, kOtherSide = 0.6f, kPastEdge = 0.5f;
  constexpr float kParallel = 0.85f, kCrossing = 0.8f;  // Cosines.
  constexpr float kMuchRougher = 6;
  constexpr float kCurved = 0.08f, kFlat = 0.2f, kShapeless = 0.3f;  // Roughness.
  const Surface &source = pair.source(level), &target = pair.target(level);
  Nearest found;
  target.search(source.points(), pose, kNear * target.voxel, found, job);
  const Eigen::Matrix3f linear = pose.topLeftCorner<3, 3>().cast<float>(),
                        turn = linear / scale_of(pose);
  const Vector shift = pose.topRightCorner<3, 1>().cast<float>();

  std::vector<Contact> contacts(source.size());
  int agreeing = 0, conflicting = 0, alike = 0, unlike = 0;
  for (int i = 0; i < source.size(); ++i) {
    const int j = found.indices[i];
    if (j < 0) continue;
    const Vector place = linear * source.points()[i] + shift, own = turn * source.normals[i],
                 normal = target.normals[j];
    const float scale = 1 / target.reach[j],
                height = scale * std::abs(normal.dot(place - target.points()[j]));
    if (scale * scale * found.squares[i] - height * height > kPastEdge * kPastEdge) continue;
    const float cosine = own.dot(normal), parallel = std::abs(cosine);
    const float smoother = std::min(source.roughness[i], target.roughness[j]);
    const float rougher = std::max(source.roughness[i], target.roughness[j]);

    const bool on = (height < kOn) & (parallel > kParallel);
    contacts[agreeing] = {place, normal, std::copysign(1.0f, cosine) * own};
    agreeing += on & (rougher < kShapeless);
    conflicting +=
        (height > kOff) & (smoother < kFlat) & ((height < kOtherSide) | (parallel < kCrossing));
    alike += on & (smoother > kCurved);
    unlike += (rougher > kCurved) & (rougher > kMuchRougher * smoother);
  }
  contacts.resize(agreeing);
  // Stray points can have no partner.
  const auto shaped = [&](const Surface& surface) {
    const auto first = surface.roughness.begin();
    return std::max<double>(
        std::count_if(first, first + surface.size(), [&](float r) { return r < kShapeless; }),
        surface.size() / 4.0);
  };
  return {pair.dims(),
          std::min(shaped(source), shaped(target)),
          double(agreeing),
          double(conflicting),
          double(alike),
          double(unlike),
          weakest_hold(contacts, pair, pose)};
}

// The weights are from a logistic regression on right and wrong poses of range scans, rooms and
// LiDAR.
double Evidence::score() const {
  const double agree = agreeing + 1, few = 2 + agree / 100;  // So that counts near 0 cannot decide.
  constexpr double kCurves = 0.7;  // Curves fit by chance far more easily than surfaces.
  return (dims == 2 ? -kCurves : 0) + std::log(agree / size) +
         0.5 * std::log(agree / (conflicting + few)) +
         0.4 * std::log((alike + few) / (unlike + few)) +
         0.2 * std::log((std::max(hold, 0.0) + 0.5) / agree);
}

Status Evidence::status(double least) const {
  constexpr double kLeastHold = 0.002;  // Normals that vary by less than about 2.5 degrees.
  if (!(score() >= least)) return Status::no_match;
  return hold > std::max(1.0, kLeastHold * agreeing) ? Status::ok : Status::underconstrained;
}

int verdict_level(const Pairing& pair) {
  constexpr double kNoisy = 0.2;
  int level = pair.level_with(kAmple[0], kAmple[1]);
  while (level < pair.level_with(40, 150) && pair.roughness(level) > kNoisy &&
         pair.roughness(level + 1) < pair.roughness(level))
    ++level;
  return level;
}

double believed_score(const Pairing& pair) {
  // The best of many wrong poses scores about -3, and up to -1.5 on a mirror image of the same
  // room. Fewer points show less detail, so the same wrong poses score more.
  constexpr double kUsual = -1.3, kSparse = 0.4;
  const double lack = double(kAmple[pair.dims() - 2]) / pair.size(0);
  return kUsual + kSparse * std::log(std::max(lack, 1.0));
}

Verdict judge(const Pairing& pair, const Matrix& pose, double least, Job& job) {
  const int level = verdict_level(pair);
  const Evidence evidence = examine(pair, level, pose, job);
  if (evidence.score() >= least || level == 0) return {evidence.status(least), evidence};
  // Precise scans of something thin look alike only from closer up.
  constexpr double kSecondLook = 0.15;
  return {examine(pair, level - 1, pose, job).status(least + kSecondLook), evidence};
}

bool points_recur(const Pairing& pair, const Matrix& pose, Job& job) {
  constexpr double kClose =
      0.25;  // Of the spacing. Of unrelated samples, under half come as close.
  Nearest found;
  const Surface& target = pair.target(0);
  target.search(pair.source(0).points(), pose, 2 * kLeastReach, found, job);
  int close = 0;
  for (int i = 0; i < pair.source(0).size(); ++i) {
    if (found.indices[i] < 0) continue;
    const double most = kClose / kLeastReach * target.reach[found.indices[i]];
    close += found.squares[i] < most * most / (pair.dims() == 2 ? 4 : 1);
  }
  return close > pair.size(0) / 2;
}

}  // namespace congeal::points
