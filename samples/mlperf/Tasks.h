#pragma once

#include "Settings.h"

namespace mlperf {

Model bert();
Model unet3d();
Model rnnt();
Model retinanet();
Model maskrcnn();

} // namespace mlperf
