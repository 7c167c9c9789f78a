#include "models/builtin_models.hpp"

#include "models/attention/attention.hpp"
#include "models/external/external.hpp"
#include "models/rag/rag.hpp"
#include "models/running/running.hpp"
#include "models/serving/floor/floor.hpp"
#include "models/serving/serving.hpp"
#include "models/training/training.hpp"

namespace isopleth {

Catalog builtin_models() {
  return {training_model(),
          serving_model(),
          floor_model(),
          rag_model(),
          attention_model(),
          race_time_model(),
          race_variability_model(),
          race_progress_model(),
          external_model()};
}

}  // namespace isopleth
