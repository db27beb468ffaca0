"""A visit's findings as a measurement report (TID 1500)."""

from collections.abc import Mapping, Sequence

from highdicom import sr
from pydicom import Dataset
from pydicom.uid import ComprehensiveSRStorage, SecondaryCaptureImageStorage

from rascan.acquisition.exchange.dicom.findings import Group
from rascan.acquisition.exchange.dicom.study import FINGER_JOINT, Study, own_code
from rascan.acquisition.exchange.dicom.versions import Version, derived_uid

_SERIES_NUMBER = 100
_SIDES = {
    "L": sr.CodedConcept("7771000", "SCT", "Left"),
    "R": sr.CodedConcept("24028007", "SCT", "Right"),
}
_COMMENT = sr.CodedConcept("121106", "DCM", "Comment")
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")
_CONTAINS = sr.RelationshipTypeValues.CONTAINS


def report_of(
    study: Study,
    groups: Sequence[Group],
    images: Mapping[str, Version],
    version: Version,
    replaced: Sequence[Version],
) -> Dataset:
    """A visit's structured report.

    `images` are by scan id. A report is final once the study is locked.
    """
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid("rascan"), name="rascan")
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(_DEVICE, device)),
        own_code("finger_scan", "Laser transillumination of finger joints"),
        [_measurements(study, group, images.get(group.scan_id or "")) for group in groups],
    )
    comment = " ".join([*study.cautions, *study.source.lines[1:]])
    evaluations = sr.ContainerContentItem(
        sr.CodedConcept("C0034375", "UMLS", "Qualitative Evaluations"), relationship_type=_CONTAINS
    )
    evaluations.ContentSequence = sr.ContentSequence(
        [sr.TextContentItem(_COMMENT, comment, _CONTAINS)]
    )
    # highdicom copies the content and searches it thrice, which takes longer than making it.
    items, content[0].ContentSequence = content[0].ContentSequence, [evaluations]
    evidence = [_stub(image, SecondaryCaptureImageStorage) for image in images.values()]
    evidence[0].update(study.attributes)
    report = sr.ComprehensiveSR(
        evidence,
        content,
        series_number=_SERIES_NUMBER,
        series_description=study.description("Measurements, for research only"),
        is_complete=True,
        is_final=study.source.fingerprint is not None,
        previous_versions=[_stub(each, ComprehensiveSRStorage) for each in replaced] or None,
        **study.arguments(version),
    )
    report.update(study.attributes)
    report.ContentSequence = [*items, evaluations]
    return report


def _measurements(
    study: Study, group: Group, image: Version | None
) -> sr.MeasurementsAndQualitativeEvaluations:
    # The same UID at every visit lets a viewer follow the joint.
    tracking = sr.TrackingIdentifier(derived_uid(study.visit.subject_id, group.name), group.name)
    items = sr.MeasurementsAndQualitativeEvaluations(
        tracking,
        finding_sites=[sr.FindingSite(FINGER_JOINT, _SIDES[group.name[0]])] if image else None,
        source_images=[sr.SourceImageForMeasurementGroup(SecondaryCaptureImageStorage, image.uid)]
        if image
        else None,
        measurements=[
            sr.Measurement(own_code(*each.concept), each.value, _unit(each.unit))
            for each in group.numbers
        ],
        qualitative_evaluations=[
            sr.QualitativeEvaluation(own_code(*concept), own_code(word.replace(" ", "_"), word))
            for concept, word in group.codes
        ],
    )
    items[0].ContentSequence.extend(
        sr.TextContentItem(own_code(*concept), text, _CONTAINS) for concept, text in group.texts
    )
    return items


def _unit(ucum: str) -> sr.CodedConcept:
    meaning = {"1": "no units", "{0:3}": "range: 0:3"}.get(ucum, ucum)
    return sr.CodedConcept(ucum, "UCUM", meaning.replace("{", "").replace("}", ""))


def _stub(version: Version, sop_class_uid: str) -> Dataset:
    """The part of an instance that a reference to it needs."""
    stub = Dataset()
    stub.StudyInstanceUID, stub.SeriesInstanceUID = version.study_uid, version.series_uid
    stub.SOPClassUID, stub.SOPInstanceUID = sop_class_uid, version.uid
    return stub
