"""Options of `distrep demo`."""

from distrep.settings.base import Location, Settings, option


class DemoSettings(Settings):
    out: Location = option("distrep-demo", "Folder to publish the run in.", "DIR")
