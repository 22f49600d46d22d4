"""Minka's section 8: four ways to classify with Gaussian classes, and how they compare."""

from closedform.classification.classifier import METHODS, GaussianClassifier, gaussian_classifier
from closedform.classification.experiment import Advantage, Experiment, advantage_experiment
