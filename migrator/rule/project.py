"""The project's settings and requirements."""

from migrator.model.settings import DROPPABLE
from migrator.project.imports import Import
from migrator.project.requirements.pins import Pin, Upkeep
from migrator.project.root import display
