#include "clkit/stream/cosmo.hpp"
#include "cosmo/ball.hpp"
#include "cosmo/cell_steps.hpp"
#include "stream/workspace.hpp"

namespace clkit::stream {
namespace {

using namespace cosmo;

RawView fresh(const Block& block, const RawView& view) {
  return block.fresh_part(View<std::byte>{view}).raw();
}

template <class T>
Operation ionizing_whole(const ExcursionSet& model, NeutralWeights& weights) {
  const auto plan = [&](Queue& queue, const Shape&) -> BlockFunction {
    return [&weights, ionize = std::make_shared<Ionization<T>>(queue, model)](Queue& on, const Block& block) {
      (*ionize)(on, block.input<T>(), block.output<T>());
      weights.add(on, block.outputs[0], block.inputs[0]);
    };
  };
  return {cube(model.cells), same_axes(3, 3), plan};
}

Operation painting(ExcursionSteps& steps, int axis) {
  std::vector<AxisUse> axes = same_axes(3);
  axes[axis] = {};
  return {cube(steps.model().cells), axes, running([&steps, axis](Queue& queue, const Block& block) {
            steps.paint(queue, block.inputs[0], block.outputs[0], axis);
          })};
}

void ionize_in_slabs(Workspace& work, const ExcursionSet& model, const Port& density, const Port& neutral,
                     NeutralWeights& weights) {
  const Shape shape = cube(model.cells);
  const PeriodicBox box{shape, {model.length, model.length, model.length}};
  const auto cells = same_axes(3);
  ExcursionSteps steps{work.queue(), model, work.is_double(), false};
  const Port spectrum = work.transform(density, {}, shape);
  const Port filtered = work.store(shape);
  const Port reach = work.store(shape);
  const auto field = [&](int radius) { return steps.is_filtered(radius) ? filtered : density; };

  for (int radius = 0; radius <= steps.last_radius(); ++radius) {
    const auto add = [&](Queue& queue, const Block& block) {
      steps.add(queue, fresh(block, block.inputs[0]), radius);
    };
    const Operations adding{{shape, cells, running(add), true}};
    if (steps.is_filtered(radius)) {
      work.transform_back(spectrum,
                          {windowing(box, model.options.window, model.radii[radius],
                                     !spectrum.on_device.buffer, work.is_double())},
                          shape, adding, filtered);
    } else if (!model.options.is_linear) {
      work.run(density, adding, {});
    }
    const auto mark = [&](Queue& queue, const Block& block) {
      steps.mark(queue, block.inputs[1], block.outputs[0], radius);
    };
    work.run(radius == 0 ? zeros(shape) : reach, {{shape, cells, running(mark), true, {field(radius)}}},
             reach);
  }

  if (steps.paints()) {
    const Port painted_planes = work.store(shape);
    work.run(reach, {painting(steps, 2), painting(steps, 1)}, painted_planes);
    work.run(painted_planes, {painting(steps, 0)}, reach);
  }
  const auto finish = [&](Queue& queue, const Block& block) {
    steps.finish(queue, block.inputs[1], block.inputs[0], block.outputs[0]);
    weights.add(queue, fresh(block, block.outputs[0]), fresh(block, block.inputs[2]));
  };
  work.run(reach, {{shape, cells, running(finish), true, {field(steps.last_radius()), density}}}, neutral);
}

NeutralWeights::Means finite_means(Queue& queue, const NeutralWeights& weights) {
  const NeutralWeights::Means means = weights.means(queue);
  if (!std::isfinite(means.neutral_mass)) throw NotFinite();
  return means;
}

void require_grid(const Port& port, const Shape& shape, const char* name) {
  if (port.shape != shape) fail("the {} has shape {}, not {}", name, to_string(port.shape), to_string(shape));
}

}  // namespace

Usage ionize(Queue& queue, const ExcursionSet& model, const Port& density, const Port& neutral,
             NeutralMeans& means, const PipelineOptions& options) {
  require_grid(density, cube(model.cells), "density");
  require_grid(neutral, cube(model.cells), "neutral fraction");
  NeutralWeights weights{queue, options.is_double};
  Usage usage;
  try {
    Workspace work{queue, options, 1};
    work.run(density, {(options.is_double ? ionizing_whole<double> : ionizing_whole<float>)(model, weights)},
             neutral);
    usage = work.usage();
  } catch (const OverBudget&) {
    Workspace work{queue, options, 2 * std::ssize(model.radii) + 2};
    ionize_in_slabs(work, model, density, neutral, weights);
    usage = work.usage();
  }
  const NeutralWeights::Means sums = finite_means(queue, weights);
  means = {sums.neutral, sums.neutral_mass / sums.mass};
  return usage;
}

Usage brightness_temperature(Queue& queue, double scale, const Port& neutral, const Port& density,
                             const Port& temperature, double& mean, const PipelineOptions& options) {
  const Shape shape = cube(side_of(neutral.shape));
  require_grid(density, shape, "density");
  require_grid(temperature, shape, "temperature");
  NeutralWeights weights{queue, options.is_double};
  const auto weigh = [&](Queue& on, const Block& block) {
    weights.add(on, fresh(block, block.inputs[0]), fresh(block, block.inputs[1]),
                fresh(block, block.outputs[0]), scale);
  };
  Workspace work{queue, options, 1};
  work.run(neutral, {{shape, same_axes(3), running(weigh), false, {density}}}, temperature);
  mean = scale * finite_means(queue, weights).neutral_mass;
  return work.usage();
}

}  // namespace clkit::stream
