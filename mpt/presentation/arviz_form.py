"""A posterior's draws as ArviZ holds them."""

from typing import Any

import numpy as np

from mpt.analysis.draws import Inference
from mpt.errors import RunError


def inference_data(posterior: Inference) -> Any:
    try:
        import arviz
    except ImportError:
        raise RunError("to_arviz needs the package arviz, which mpt's extra `arviz` installs") from None
    length = min(map(len, posterior.chains))
    likelihood, *parameters = np.stack([chain[-length:].T for chain in posterior.chains], axis=1)
    groups: Any = {
        "posterior": dict(zip(posterior.names, parameters, strict=True)),
        "sample_stats": {"log_l": likelihood},
    }
    data = arviz.from_dict(**groups) if arviz.__version__.startswith("0.") else arviz.from_dict(groups)
    evidence = posterior.log_evidence
    data.posterior.attrs.update(log_evidence=float(evidence.mean), log_evidence_error=float(evidence.error))
    return data
