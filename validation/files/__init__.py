"""Reading the files that users bring: tables of data, and draws."""

from validation.files.draws.read import read_draws
from validation.files.tables import read_table
