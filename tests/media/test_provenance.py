import json
import socket
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import c2pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from helpers import PORTRAIT
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, PngImagePlugin

from m2f2.errors import ModelError
from m2f2.media.credentials import TRUST_LIST_VARIABLE
from m2f2.media.provenance import build_provenance, read_image_tags
from m2f2.results import Provenance

AI_SOURCE_TYPE = "http://cv.iptc.org/newscodes/digitalsourcetype/trainedAlgorithmicMedia"
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:i="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" xmlns:dc="http://purl.org/dc/elements/1.1/" {}>{}
</rdf:Description></rdf:RDF></x:xmpmeta>"""


def read_provenance(path):
    with Image.open(path) as image:
        image.load()
        return build_provenance(read_image_tags(image), path)


def save_and_read(path, **options):
    Image.new("RGB", (8, 8)).save(path, **options)
    return read_provenance(path)


def issue_certificate(organization, key, issuer=None, issuer_key=None):
    """Without `issuer`, return a self-signed root."""
    name = x509.Name.from_rfc4514_string(f"O={organization},CN={organization}")
    is_root, now, issuer_key = issuer is None, datetime.now(UTC), issuer_key or key
    validity = (now - timedelta(1), now + timedelta(1))
    builder = x509.CertificateBuilder(
        name if is_root else issuer.subject, name, key.public_key(), x509.random_serial_number(), *validity
    )
    for extension, is_critical in (
        (x509.BasicConstraints(is_root, None), True),
        (x509.KeyUsage(not is_root, False, False, False, False, is_root, is_root, False, False), True),
        (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
        (x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False),
        *([] if is_root else [(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.EMAIL_PROTECTION]), False)]),
    ):
        builder = builder.add_extension(extension, is_critical)
    return builder.sign(issuer_key, hashes.SHA256())


def sign_portrait(path):
    """Write a signed copy to `path`, and the root certificate to `root.pem` beside it."""
    root_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    root = issue_certificate("Test Root", root_key)
    certificate = issue_certificate("Test Signer", key, root, root_key).public_bytes(serialization.Encoding.PEM)
    path.with_name("root.pem").write_bytes(root.public_bytes(serialization.Encoding.PEM))
    signer = c2pa.Signer.from_callback(
        lambda data: key.sign(data, ec.ECDSA(hashes.SHA256())), c2pa.C2paSigningAlg.ES256, certificate.decode()
    )
    action = {
        "action": "c2pa.created",
        "digitalSourceType": AI_SOURCE_TYPE,
        "softwareAgent": {"name": "Test Generator"},
    }
    builder = c2pa.Builder({"assertions": [{"label": "c2pa.actions", "data": {"actions": [action]}}]})
    builder.sign_file(PORTRAIT, path, signer)
    return path


def test_signed_file_is_valid_under_any_name_and_trusted_with_its_root(tmp_path, monkeypatch):
    path = sign_portrait(tmp_path / "signed.jpg").rename(tmp_path / "no-extension")
    provenance = read_provenance(path)
    assert (provenance.declares_ai, provenance.software) == (True, "Test Generator")
    assert provenance.to_json()["credentials"] == {"state": "valid", "signer": "Test Signer", "problems": []}
    monkeypatch.setenv(TRUST_LIST_VARIABLE, str(tmp_path / "root.pem"))
    assert read_provenance(path).credentials.state == "trusted"
    monkeypatch.setenv(TRUST_LIST_VARIABLE, str(tmp_path / "absent.pem"))
    with pytest.raises(ModelError, match=TRUST_LIST_VARIABLE):
        read_provenance(path)


def test_modified_file_is_invalid(tmp_path):
    path = sign_portrait(tmp_path / "signed.jpg")
    path.write_bytes(path.read_bytes()[:-20] + b"\x01" * 18 + b"\xff\xd9")
    credentials = read_provenance(path).credentials
    assert (credentials.state, credentials.problems) == ("invalid", ("assertion.dataHash.mismatch",))


def test_remote_manifest_is_not_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        path, connections = tmp_path / "remote.jpg", []
        Image.open(PORTRAIT).save(
            path,
            xmp=XMP.format(
                f'xmlns:dcterms="http://purl.org/dc/terms/" dcterms:provenance="http://127.0.0.1:{server.getsockname()[1]}/m"',
                "",
            ).encode(),
        )
        assert read_provenance(path).credentials.state == "remote"
        with suppress(BlockingIOError):
            connections.append(server.accept())
    assert connections == []


def test_exif_fields_are_read_without_gps(tmp_path):
    exif = Image.Exif()
    exif.update(
        {
            ExifTags.Base.Make: "NIKON CORPORATION",
            ExifTags.Base.Model: "NIKON D5",
            ExifTags.Base.Software: "Adobe Photoshop",
        }
    )
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2020:01:02 03:04:05"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (51.0, 30.0, 7.0)
    expected = Provenance(software="Adobe Photoshop", camera="NIKON D5", created="2020:01:02 03:04:05")
    assert save_and_read(tmp_path / "a.jpg", exif=exif) == expected


@pytest.mark.parametrize("suffix", [".jpg", ".webp"])
@pytest.mark.parametrize(
    ("attributes", "elements", "expected"),
    [
        (f'i:DigitalSourceType="{AI_SOURCE_TYPE}"', "", Provenance(declares_ai=True)),
        ("", f'<i:DigitalSourceType rdf:resource="{AI_SOURCE_TYPE}"/>', Provenance(declares_ai=True)),
        ("", "<i:DigitalSourceType>digitalCapture</i:DigitalSourceType>", Provenance()),
        ("", "<dc:creator><rdf:Seq> <rdf:li>A Studio</rdf:li></rdf:Seq></dc:creator>", Provenance(creator="A Studio")),
        ("", "<unclosed", Provenance()),
    ],
)
def test_xmp_properties(tmp_path, suffix, attributes, elements, expected):
    assert save_and_read(tmp_path / f"a{suffix}", xmp=XMP.format(attributes, elements).encode()) == expected


@pytest.mark.parametrize(
    ("key", "value", "expected_software"),
    [
        ("parameters", "a cat\nSteps: 20, Sampler: Euler, CFG scale: 7", "Stable Diffusion web UI"),
        ("prompt", json.dumps({"3": {"class_type": "KSampler"}}), "ComfyUI"),
        ("Software", "NovelAI", "NovelAI"),
        ("parameters", "exposure=1/60", None),
        ("Description", "a firefly at dusk", None),
    ],
)
def test_generator_text_chunks(tmp_path, key, value, expected_software):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text(key, value)
    assert save_and_read(tmp_path / "a.png", pnginfo=chunks) == Provenance(bool(expected_software), expected_software)


@given(st.text(max_size=300))
def test_field_is_one_printable_line(text):
    creator = build_provenance({"Artist": text}, None).creator or ""
    assert creator.isprintable()
    assert len(creator) <= 200
