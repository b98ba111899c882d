from botorch_ict.models.fit import fit_ict_model
from botorch_ict.models.ict import ICTModel
from botorch_ict.proxies.config import ICTConfig
from botorch_ict.generation.candidates import generate_candidates
from botorch_ict.space.design_space import *
from botorch_ict.space.variables import *
__all__=["fit_ict_model","ICTModel","ICTConfig","generate_candidates","DesignSpace","Sequence"]
