from .exporting import export as export
from .stepping import write_trace as write_trace
from .writing import figures as figures
from .writing import remove_report as remove_report
from .writing import write_report as write_report
