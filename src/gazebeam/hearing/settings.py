from typing import Self

from pydantic import Field, model_validator

from gazebeam.settings import Settings, Source


class HearingSettings(Settings):
    audiogram: Source | None = None
    compression_ratio: float = Field(1, ge=1, le=10)
    full_scale_db_spl: float = Field(100, ge=60, le=140)  # what an input with an RMS of 1 stands for
    headroom_db: float = Field(0, ge=0, le=60)  # the output's full scale stands for so much more than the input's
    limit_dbfs: float = Field(-6, ge=-60, le=0)  # no output sample exceeds this

    @model_validator(mode="after")
    def _prescribed(self) -> Self:
        if not self.audiogram and (self.compression_ratio != 1 or self.headroom_db):
            raise ValueError("compression_ratio and headroom_db shape a prescription, so they need an audiogram")
        return self
